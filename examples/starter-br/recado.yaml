name: Starter
frontend_url: http://localhost:3000  # Where relative links in mails lead.
locale: pt-BR  # The language of your texts.
timezone: America/Sao_Paulo  # For recipients who have none of their own.
phone_country: BR  # Where phone numbers without a country code are from.
mail_from: contato@example.com
