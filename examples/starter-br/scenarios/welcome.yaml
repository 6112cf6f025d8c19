# What happens, and what should be sent. Run it with: recado test
start: 2025-03-03T09:00-03:00
events:
  - sample: welcome
expect:
  - notification: welcome
    channel: inbox
    to: 42
    content: {link: /inicio}
  - notification: welcome
    channel: mail
    to: ana@example.com
    contains: Olá, Ana
