// The inbox works without this file.

import { keepTyped } from "./typed.js";

// The server knows no user's time zone unless the project tells it. `tickets/inbox/pages.py`
// reads this cookie.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
// biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs HTTPS.
document.cookie = `usher_zone=${zone}; path=/; max-age=31536000; samesite=lax`;

keepTyped();
