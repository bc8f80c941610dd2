# Prometheus rules for a fleet that has one `schedtax watch` on each host.
# The ten most expensive lines, in cores: topk(10, line:schedtax_finding_cpu:cores)
groups:
  - name: schedtax
    rules:
      - record: line:schedtax_finding_cpu:cores
        expr: sum by (program, rule, file, line) (rate(schedtax_finding_cpu_seconds_total[10m]))
      - record: program:schedtax_finding_cpu:cores
        expr: sum by (program) (rate(schedtax_finding_cpu_seconds_total[10m]))
      - record: program:schedtax_cpu:cores
        expr: sum by (program) (rate(schedtax_cpu_seconds_total[10m]))
      - record: category:schedtax_cpu:cores
        expr: sum by (category) (rate(schedtax_cpu_seconds_total[10m]))

      - alert: SchedtaxExpensiveLine
        expr: line:schedtax_finding_cpu:cores > 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.program }} spends {{ $value | humanize }} cores on {{ $labels.rule }} at {{ $labels.file }}:{{ $labels.line }}'
          description: 'Open the report on one of its hosts, or run: schedtax explain {{ $labels.rule }}'
      - alert: SchedtaxWastefulProgram
        expr: |
          program:schedtax_finding_cpu:cores / program:schedtax_cpu:cores > 0.3
            and program:schedtax_finding_cpu:cores > 0.1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: 'Findings account for {{ $value | humanizePercentage }} of the CPU of {{ $labels.program }}'
      - alert: SchedtaxRequestsHeldUp
        expr: schedtax_delay_p99_seconds > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'The runtime holds up requests to {{ $labels.program }} for {{ $value | humanizeDuration }} at the 99th percentile'
      - alert: SchedtaxStoreCannotBeWritten
        expr: schedtax_watch_store_waiting_pieces > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The watcher on {{ $labels.instance }} cannot write to its store; its disk may be full'
      - alert: SchedtaxShortOfCPU
        expr: avg_over_time(schedtax_watch_thinning[10m]) > 4
        for: 30m
        labels: {severity: info}
        annotations:
          summary: 'The watcher on {{ $labels.instance }} takes few samples to keep to its budget; consider a higher --budget'
