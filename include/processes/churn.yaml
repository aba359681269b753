# An example process: will a customer cancel when asked to renew?
# `make demo` fills its inbox with a simulated log. Its scenarios are in churn.scenarios.yaml.
name: churn
source:
  files: inbox/churn/*
columns: {case: offer, activity: step, time: time}
complete:
  activities: [Renewed, Cancelled]
  idle: 90d
predict:
  activity: [Cancelled]
features:
  case: [age, page_visits, plan, channel]
update:
  window: 1500
  triggers:
    accuracy: {}
    drift: {}
