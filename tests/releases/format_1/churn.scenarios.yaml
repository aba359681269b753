# Example scenarios. The first two follow Leest et al., Expert-Driven Monitoring of Operational ML Models.
- name: own_campaign
  description: Our own campaign brings in younger customers, who behave like the others.
  estimates:
    - feature: age
      mean: {location: 26, spread: 2}
  understanding: {severity: low, transition: sudden, duration: 14d, recurring: true, likelihood: high}
  response: {action: none}

- name: competitor_campaign
  description: A competitor courts our young customers, and they stop visiting.
  estimates:
    - feature: page_visits
      where: {age: {max: 25}}
      mean: {location: 0.5, spread: 0.1, relative: true}
  understanding: {severity: high, transition: sudden, duration: 30d, recurring: true, likelihood: low}
  response: {action: retrain, mode: ask}

- name: tracking_outage
  description: The site's tracking fails, and hardly any page visits are counted.
  estimates:
    - feature: page_visits
      mean: {low: 0, high: 2}
  understanding: {severity: moderate, transition: sudden, duration: 7d, likelihood: low}
  response: {action: fallback, mode: auto}
