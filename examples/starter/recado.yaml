name: Starter
frontend_url: http://localhost:3000  # Where relative links in mails lead.
locale: es-MX  # The language of your texts.
timezone: America/Mexico_City  # For recipients who have none of their own.
phone_country: MX  # Where phone numbers without a country code are from.
mail_from: hola@example.com
