name: Aurora CRM
frontend_url: https://crm.example.com
locale: pt-BR
timezone: America/Sao_Paulo
phone_country: BR
mail_from: Aurora CRM <contato@example.com>
connections:
  erp:
    url: {env: ERP_URL}
    bearer: {env: ERP_TOKEN}
retention:
  keep_events: project.status_changed  # A project's timeline is read from the history.
