# Example scenarios. `caseward scenarios check service_desk` shows what each one implies.
- name: network_team_overloaded
  description: The network team is short of people, so its tickets wait longer before work begins.
  estimates:
    - feature: wait before Assigned
      where: {category: network}
      mean: {location: 3.5, spread: 1, relative: true}
  understanding: {severity: moderate, transition: sudden, recurring: true}
  response: {action: retrain, mode: notify}

- name: password_expiry
  description: Many passwords expire at once, and access tickets flood in. They are handled as fast as ever.
  estimates:
    - feature: category
      share: {value: access, location: 0.55, spread: 0.08}
  understanding: {severity: low, duration: 7d, recurring: true}
  response: {action: none}
