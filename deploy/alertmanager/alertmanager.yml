route:
  receiver: operators
  group_by: [alertname, topic]
  routes:
    - {matchers: ['alertname="MoodwatchBurst"'], receiver: analysts, group_wait: 5s}
    - {matchers: ['severity="review"'], receiver: analysts, repeat_interval: 24h}

# A burst also awaits a review. While it goes on, one message is enough.
inhibit_rules:
  - source_matchers: ['alertname="MoodwatchBurst"']
    target_matchers: ['alertname="MoodwatchAnomaly"']
    equal: [topic, measure]

# Alerts only show on Alertmanager's page until these have email_configs, slack_configs or the like.
receivers:
  - name: operators
  - name: analysts
