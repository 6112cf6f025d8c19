event: membership.activated
to: "{{ data.user }}"
category: membership
inbox:
  title: Tu membresía está activa
  body: Válida hasta el {{ data.membership.expires_at | as_instant | date("dd/MM/yyyy") }}.
  link: /dashboard/membresia
  icon: membership
  data:
    membership_id: "{{ data.membership.id }}"
mail:
  subject: Tu membresía está activa 🎉
  template: membership-activated.md
locales:                  # membership-activated.pt.md and .en.md are found by their names
  pt:
    inbox:
      title: Sua assinatura está ativa
      body: Válida até {{ data.membership.expires_at | as_instant | date("dd/MM/yyyy") }}.
    mail:
      subject: Sua assinatura está ativa 🎉
  en:
    inbox:
      title: Your membership is active
      body: Valid until {{ data.membership.expires_at | as_instant | date("long") }}.
    mail:
      subject: Your membership is active 🎉
