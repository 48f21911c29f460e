# promtool test rules deploy/prometheus/rules.test.yml
# Each rule has a series that must fire it, and a series or a time that must not.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a stalled source
    interval: 1m
    input_series:
      - {series: 'moodwatch_lag_seconds{source="bluesky", instance="a"}', values: 0+60x30}
      - {series: 'moodwatch_lag_seconds{source="bluesky", instance="b"}', values: 0+60x30}
      - {series: 'moodwatch_lag_seconds{source="mastodon"}', values: 3x30}
      - {series: 'moodwatch_lag_seconds{source="catching up"}', values: 120000-3000x30}
    alert_rule_test:
      - {alertname: MoodwatchSourceStalled, eval_time: 15m, exp_alerts: []}
      - alertname: MoodwatchSourceStalled
        eval_time: 25m
        exp_alerts:
          - exp_labels: {source: bluesky, severity: critical}
            exp_annotations:
              summary: "Collection from bluesky is over 15 minutes behind. See ingest's log, then the workers'."

  - name: a live source with no posts, and old files
    interval: 1m
    input_series:
      - {series: 'moodwatch_last_post_age_seconds{source="x"}', values: 21000+60x30}
      - {series: 'moodwatch_lag_seconds{source="x"}', values: 3x30}
      - {series: 'moodwatch_last_post_age_seconds{source="files"}', values: 9000000x30}
    alert_rule_test:
      - {alertname: MoodwatchNoPosts, eval_time: 9m, exp_alerts: []}
      - alertname: MoodwatchNoPosts
        eval_time: 20m
        exp_alerts:
          - exp_labels: {source: x, severity: warning}
            exp_annotations:
              summary: "No post from x has been kept for 6 hours. Check the source and the topics."

  - name: a growing backlog, and a large one that shrinks
    interval: 1m
    input_series:
      - {series: 'moodwatch_lag_records{kafka_topic="posts"}', values: 0+500x30}
      - {series: 'moodwatch_lag_records{kafka_topic="scored"}', values: 90000-500x30}
    alert_rule_test:
      - {alertname: MoodwatchLagGrowing, eval_time: 8m, exp_alerts: []}
      - alertname: MoodwatchLagGrowing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {kafka_topic: posts, severity: warning}
            exp_annotations: {summary: "The backlog on posts keeps growing. Add workers."}

  - name: a job that keeps failing, and one that fails once
    interval: 1m
    input_series:
      - {series: 'moodwatch_job_failing{task="flush"}', values: 0 0 1x20}
      - {series: 'moodwatch_job_failing{task="compact"}', values: 0 0 1 0x20}
    alert_rule_test:
      - {alertname: MoodwatchJobFailed, eval_time: 3m, exp_alerts: []}
      - alertname: MoodwatchJobFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {task: flush, severity: warning}
            exp_annotations: {summary: "The job flush keeps failing. `moodwatch doctor` shows why."}

  - name: jobs that stop
    interval: 1m
    input_series:
      - {series: 'moodwatch_job_age_seconds{task="flush"}', values: 2x10 0+60x30}
      - {series: 'moodwatch_job_age_seconds{task="bots"}', values: 3000+60x40}
    alert_rule_test:
      - {alertname: MoodwatchJobsStopped, eval_time: 10m, exp_alerts: []}
      - alertname: MoodwatchJobsStopped
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No job has run for 15 minutes. Check that a worker is running."}

  - name: records lost now, and long ago
    interval: 1m
    input_series:
      - {series: moodwatch_lost_records_total, values: 7x10 9x10}
    alert_rule_test:
      - {alertname: MoodwatchRecordsLost, eval_time: 9m, exp_alerts: []}
      - alertname: MoodwatchRecordsLost
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Kafka records expired before they were read. Send those posts again."}

  - name: a store that is down, and a restart
    interval: 1m
    input_series:
      - {series: 'moodwatch_store_up{instance="web"}', values: 1 1 0x20}
      - {series: 'up{job="moodwatch", instance="ingest"}', values: 1 1 0 1x20}
    alert_rule_test:
      - {alertname: MoodwatchDown, eval_time: 3m, exp_alerts: []}
      - alertname: MoodwatchDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: web, severity: critical}
            exp_annotations: {summary: "web is down, or cannot read the store."}

  - name: an unusual day that is then reviewed, and later an outage
    interval: 1m
    input_series:
      - {series: 'moodwatch_open_alerts{topic="rent", measure="mood"}', values: 1x5 stale}
      - {series: 'moodwatch_open_alerts{measure="collection"}', values: _x10 1x10}
    alert_rule_test:
      - alertname: MoodwatchAnomaly
        eval_time: 2m
        exp_alerts:
          - exp_labels: {topic: rent, measure: mood, severity: review}
            exp_annotations: {summary: "The mood of rent is unusual. Review it on the dashboard."}
      - {alertname: MoodwatchOutage, eval_time: 2m, exp_alerts: []}
      - {alertname: MoodwatchAnomaly, eval_time: 15m, exp_alerts: []}
      - alertname: MoodwatchOutage
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A source is not collecting. `moodwatch export alerts` names it."}

  - name: a burst that ends, and a calm topic
    interval: 1m
    input_series:
      - {series: 'moodwatch_bursts{topic="rail", measure="volume", rule="burst", instance="a"}', values: 0 1x5 0x10}
      - {series: 'moodwatch_bursts{topic="rail", measure="volume", rule="burst", instance="b"}', values: 0 1x5 0x10}
      - {series: 'moodwatch_bursts{topic="rent", measure="mood", rule="burst"}', values: 0x20}
    alert_rule_test:
      - alertname: MoodwatchBurst
        eval_time: 1m
        exp_alerts:
          - exp_labels: {topic: rail, measure: volume, rule: burst, severity: review}
            exp_annotations:
              summary: "The volume of rail is unusual now (burst). The dashboard's first page names the story."
      - {alertname: MoodwatchBurst, eval_time: 10m, exp_alerts: []}
