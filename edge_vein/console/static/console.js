// Keeps a page's alarms and status live, and sends each form once. The device also refuses a repeat.
const EVERY_MS = 1000;
const PATIENCE_MS = 4000;
const DOUBLE_TAP_MS = 300;
const BUSY_MS = 4000; // a download leaves the page in place, so its form must come back
const lost = document.getElementById("lost");
const shown = {};
let heard = { clock: Number(document.body.dataset.clock), at: Date.now() };
let version = document.body.dataset.version;
let pressing = false; // a button that is replaced under a finger gets no click

// The second tap of a double tap can land on the next page, on another button.
addEventListener("click", (event) => {
  if (!event.detail || !event.target.closest("button")) return;
  const [at, x, y] = JSON.parse(sessionStorage.tap ?? "[]");
  sessionStorage.tap = JSON.stringify([Date.now(), event.clientX, event.clientY]);
  const near = Math.hypot(event.clientX - x, event.clientY - y) < 20;
  if (near && Math.abs(Date.now() - at) < DOUBLE_TAP_MS) event.preventDefault();
});
addEventListener("pointerdown", () => (pressing = true));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (pressing = false));
addEventListener("pageshow", (event) => event.persisted && location.reload());

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), BUSY_MS);
  if (event.submitter && "timed" in event.submitter.dataset) {
    // By the device's own clock, so that it can refuse a command that reaches it late.
    const field = form.elements.asked_at || form.appendChild(document.createElement("input"));
    Object.assign(field, { type: "hidden", name: "asked_at", value: heard.clock + (Date.now() - heard.at) / 1000 });
  }
});

function replace(element, html) {
  const content = html.replace(/name="_once" value="[^"]*"/g, "");
  if (!element || shown[element.id] === content) return;
  const focused = element.contains(document.activeElement) && document.activeElement.form?.getAttribute("action");
  shown[element.id] = content;
  element.innerHTML = html;
  for (const form of element.querySelectorAll("form")) {
    if (form.getAttribute("action") === focused) form.querySelector("button").focus({ preventScroll: true });
  }
}

function doubt(text) {
  if (lost.textContent !== text) lost.textContent = text;
  lost.hidden = !text;
  document.body.classList.toggle("stale", Boolean(text));
}

async function follow() {
  const since = () => new Date(heard.at).toLocaleTimeString([], { hourCycle: "h23" });
  const page = encodeURIComponent(location.pathname + location.search);
  const address = new URL(document.body.dataset.live, location.href);
  address.search += `&version=${version}&page=${page}`;
  try {
    const reply = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (reply.status === 401) {
      doubt(`Your login has ended, so this page has not been live since ${since()}. `);
      lost.append(Object.assign(document.createElement("a"), { href: `/login?next=${page}`, text: "Log in" }));
    } else {
      const news = await reply.json();
      heard = { clock: news.clock, at: Date.now() };
      if (!pressing) {
        version = news.version;
        for (const [id, html] of Object.entries(news.parts)) replace(document.getElementById(id), html);
      }
      doubt("");
    }
  } catch {
    doubt(`The terminal has not answered since ${since()}. What this page shows may be out of date.`);
  }
  setTimeout(follow, EVERY_MS);
}

if (lost) follow();
