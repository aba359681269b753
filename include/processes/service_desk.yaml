# An example process. `make demo` fills its inbox with a simulated log.
name: service_desk
source:
  files: inbox/service_desk/*
columns: {case: ticket, activity: state, time: updated_at}
complete:
  activities: [Closed]
  idle: 90d
targets:
  late:
    predict: {duration: {over: 3d, until: [Resolved]}}
  days_left:
    predict: {remaining_time: {}}
    update: {strategy: non_cumulative, window: 1000, triggers: {periodic: {every: 28d}, accuracy: {}}}
features:
  case: [category, channel]
  event: [priority, team]
case_details: {team: team, priority: priority}
update:
  strategy: ensemble
  window: 1000
  triggers:
    periodic: {every: 28d}
    accuracy: {}
    drift: {}
