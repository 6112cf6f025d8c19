event: membership.expired
to: "{{ data.user }}"
category: membership
inbox:
  title: Tu membresía venció
  body: Venció el {{ data.membership.expires_at | as_instant | date("dd/MM/yyyy") }}. Puedes renovarla cuando quieras.
  link: /dashboard/membresia
  icon: membership
  data:
    membership_id: "{{ data.membership.id }}"
mail:
  subject: Tu membresía venció
  template: membership-expired.md
