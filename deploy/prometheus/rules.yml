groups:
  - name: moodwatch
    rules:
      - alert: MoodwatchSourceStalled
        expr: >
          max by (source) (moodwatch_lag_seconds) > 900
          and max by (source) (deriv(moodwatch_lag_seconds[5m])) > -1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Collection from {{ $labels.source }} is over 15 minutes behind. See ingest's log, then the workers'."

      - alert: MoodwatchNoPosts
        expr: >
          max by (source) (moodwatch_last_post_age_seconds) > 6 * 3600
          and on (source) moodwatch_lag_seconds
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No post from {{ $labels.source }} has been kept for 6 hours. Check the source and the topics."

      - alert: MoodwatchLagGrowing
        expr: >
          max by (kafka_topic) (moodwatch_lag_records) > 1000
          and max by (kafka_topic) (deriv(moodwatch_lag_records[10m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The backlog on {{ $labels.kafka_topic }} keeps growing. Add workers."

      - alert: MoodwatchJobFailed
        expr: max by (task) (moodwatch_job_failing) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The job {{ $labels.task }} keeps failing. `moodwatch doctor` shows why."

      - alert: MoodwatchJobsStopped
        expr: min(moodwatch_job_age_seconds) > 900
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No job has run for 15 minutes. Check that a worker is running."

      - alert: MoodwatchRecordsLost
        expr: max(increase(moodwatch_lost_records_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Kafka records expired before they were read. Send those posts again."

      - alert: MoodwatchDown
        expr: up{job=~"moodwatch.*"} == 0 or moodwatch_store_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is down, or cannot read the store."

      - alert: MoodwatchAnomaly
        expr: max by (topic, measure) (moodwatch_open_alerts{measure!="collection"}) > 0
        labels: {severity: review}
        annotations:
          summary: "The {{ $labels.measure }} of {{ $labels.topic }} is unusual. Review it on the dashboard."

      - alert: MoodwatchBurst
        expr: max by (topic, measure, rule) (moodwatch_bursts) > 0
        labels: {severity: review}
        annotations:
          summary: "The {{ $labels.measure }} of {{ $labels.topic }} is unusual now ({{ $labels.rule }}). The dashboard's first page names the story."

      - alert: MoodwatchOutage
        expr: max(moodwatch_open_alerts{measure="collection"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "A source is not collecting. `moodwatch export alerts` names it."
