# No `event`: flows/order-payment.yaml sends it.
to: "{{ data.customer }}"
inbox:
  title: Seu pedido aguarda pagamento
  body: >-
    Falta pagar {{ data.order.total | money("BRL") }} do pedido {{ data.order.id }}.
  link: /pedidos/{{ data.order.id }}/pagamento
  icon: order
mail:
  subject: "Pedido {{ data.order.id }}: falta o pagamento"
  template: payment-reminder.md
whatsapp:  # A template, since the customer may not have written in the last 24 hours.
  template: lembrete_pagamento
  category: utility  # So it still goes to someone who has stopped marketing.
  params:
    - "{{ recipient.name }}"
    - "{{ data.order.id }}"
