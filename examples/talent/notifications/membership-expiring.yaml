event: membership.expiring
to: "{{ data.user }}"
category: membership
inbox:
  title: Tu membresía está por vencer
  body: Vence el {{ data.membership.expires_at | as_instant | date("dd/MM/yyyy") }}. Renuévala para conservar tus beneficios.
  link: /dashboard/membresia
  icon: membership
  data:
    membership_id: "{{ data.membership.id }}"
mail:
  subject: Tu membresía está por vencer
  template: membership-expiring.md
