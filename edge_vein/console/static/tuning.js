// Asking for the view is also what keeps the sensor lent: the door goes back to normal if this page goes away.
const element = (id) => document.getElementById(id);
const FIGURES = ["exposure", "sharpness", "evenness", "vein contrast"];
const best = {}; // a lens is turned past its peak and back

function say(text, kind) {
  if (element("advice").textContent !== text) element("advice").textContent = text;
  element("advice").className = kind;
}

function row(name, figure) {
  if (figure && name !== "exposure") best[name] = Math.max(best[name] ?? 0, figure.value);
  const now = figure ? `${figure.value}${figure.advice ? " ✗" : ""}` : "–";
  const line = document.createElement("tr");
  const notes = [name in best ? `best ${best[name]}` : "", figure ? `wanted ${figure.wanted}` : ""];
  line.insertCell().textContent = `${name[0].toUpperCase()}${name.slice(1)}: ${now}`;
  for (const textContent of notes) Object.assign(line.insertCell(), { textContent, className: "faint" });
  return line;
}

function show(view) {
  const rows = FIGURES.map((name) => row(name, view.figures.find((figure) => figure.name === name)));
  element("figures").replaceChildren(...rows);
  for (const id of ["frame", "region"]) {
    if (view[id]) element(id).src = view[id];
    else element(id).removeAttribute("src");
  }
  say(view.advice.join(" ") || "Nothing to turn.", view.advice.length ? "problem" : "notice");
}

async function follow() {
  try {
    const reply = await fetch(element("tuning").dataset.view);
    if (!reply.ok) return location.reload();
    const view = await reply.json();
    if (view.ended) {
      element("live").remove();
      element("leave").textContent = "Back";
      return say(view.ended, "notice");
    }
    if (view.figures) show(view);
  } catch {
    say("The terminal does not answer.", "problem");
  }
  setTimeout(follow, 150);
}

follow();
