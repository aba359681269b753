name: churn
columns: {case: offer, activity: step, time: time}
complete: {activities: [Renewed, Cancelled], idle: 90d}
predict: {activity: [Cancelled]}
features: {case: [age, page_visits, plan, channel]}
update:
  window: 800
  triggers: {periodic: {every: 12d}, accuracy: {}, drift: {}}
