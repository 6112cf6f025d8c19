// What the component says, in each language.

const WORDS = {
  en: {
    title: "Notifications",
    count: (n) => `${n} unread`,
    unread: "Unread",
    read: "Mark as read",
    readAll: "Mark all as read",
    remove: "Delete",
    removed: "Notification deleted",
    undo: "Undo",
    more: "Show more",
    preferences: "Preferences",
    back: "Back",
    close: "Close",
    loading: "Loading…",
    empty: "You're all caught up",
    emptyHint: "New notifications will appear here.",
    failed: "Something went wrong.",
    retry: "Try again",
    everything: "All notifications",
    except: "Where one of these is off, you get only what is turned on below.",
    locked: "Always sent",
    channels: { inbox: "In-app", mail: "Email", whatsapp: "WhatsApp", sms: "SMS" },
  },
  es: {
    title: "Notificaciones",
    count: (n) => `${n} sin leer`,
    unread: "Sin leer",
    read: "Marcar como leída",
    readAll: "Marcar todas como leídas",
    remove: "Eliminar",
    removed: "Notificación eliminada",
    undo: "Deshacer",
    more: "Ver más",
    preferences: "Preferencias",
    back: "Volver",
    close: "Cerrar",
    loading: "Cargando…",
    empty: "Estás al día",
    emptyHint: "Las notificaciones nuevas aparecerán aquí.",
    failed: "Algo salió mal.",
    retry: "Reintentar",
    everything: "Todas las notificaciones",
    except: "En los canales desactivados solo recibes lo que actives abajo.",
    locked: "Siempre se envía",
    channels: { inbox: "En la app", mail: "Correo", whatsapp: "WhatsApp", sms: "SMS" },
  },
  pt: {
    title: "Notificações",
    count: (n) => `${n} não ${n === 1 ? "lida" : "lidas"}`,
    unread: "Não lida",
    read: "Marcar como lida",
    readAll: "Marcar todas como lidas",
    remove: "Excluir",
    removed: "Notificação excluída",
    undo: "Desfazer",
    more: "Ver mais",
    preferences: "Preferências",
    back: "Voltar",
    close: "Fechar",
    loading: "Carregando…",
    empty: "Você está em dia",
    emptyHint: "As novas notificações aparecerão aqui.",
    failed: "Algo deu errado.",
    retry: "Tentar de novo",
    everything: "Todas as notificações",
    except: "Nos canais desativados, você recebe apenas o que ativar abaixo.",
    locked: "Sempre enviada",
    channels: { inbox: "No app", mail: "E-mail", whatsapp: "WhatsApp", sms: "SMS" },
  },
};
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

/** How long ago, as a count and a unit. Days, months and years are the reader's calendar's. */
function since(date, now) {
  const day = (each) => Date.UTC(each.getFullYear(), each.getMonth(), each.getDate()) / DAY;
  const [elapsed, days] = [now - date, day(now) - day(date)];
  const years = now.getFullYear() - date.getFullYear();
  const months = 12 * years + now.getMonth() - date.getMonth();
  if (elapsed < MINUTE) return [0, "second"];
  if (elapsed < HOUR) return [Math.floor(elapsed / MINUTE), "minute"];
  if (days === 0) return [Math.floor(elapsed / HOUR), "hour"];
  if (days <= 30) return [days, "day"];
  return months < 12 ? [months, "month"] : [years, "year"];
}

/** For `es`, `pt-BR`, `pt_BR` and so on. Any other language gets English. */
export function wordsFor(tag) {
  const asked = tag.toLowerCase().split(/[-_]/)[0];
  const language = Object.hasOwn(WORDS, asked) ? asked : "en";
  const relative = new Intl.RelativeTimeFormat(language, { numeric: "auto" });
  const ago = (date) => {
    const [count, unit] = since(date, new Date());
    return relative.format(-count, unit);
  };
  return { ...WORDS[language], tag, language, ago };
}
