name: Talento
locale: es-MX
mail_from: Talento <hola@example.com>
