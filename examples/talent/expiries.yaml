memberships:
  key: "{{ data.membership.id }}"
  expires_at: "{{ data.membership.expires_at | as_instant }}"
  starts_on: membership.activated
  moves_on: membership.renewed
  ends_on: membership.cancelled
  before:
    15d: membership.expiring
  emit: membership.expired
  sweep:
    name: memberships:expire
    daily_at: "00:15"
    timezone: America/Mexico_City
