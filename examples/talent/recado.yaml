name: Talento
frontend_url: https://talento.example.com
locale: es-MX
timezone: America/Mexico_City
phone_country: MX
mail_from: Talento <hola@example.com>
categories:
  applications:
    label: {es: Postulaciones, pt: Candidaturas, en: Applications}
  interviews:
    label: {es: Entrevistas, pt: Entrevistas, en: Interviews}
  membership:
    label: {es: Membresía, pt: Assinatura, en: Membership}
connections:
  talento:
    url: {env: TALENTO_URL}
    bearer: {env: TALENTO_TOKEN}
