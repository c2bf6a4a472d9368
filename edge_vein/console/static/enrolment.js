// Asking for progress is also what keeps the enrolment alive: the terminal cancels it if this page goes away.
const element = (id) => document.getElementById(id);
const enrolment = element("enrolment").dataset;

function say(text, kind = "") {
  if (element("step").textContent !== text) element("step").textContent = text;
  element("step").className = kind;
}

function show(progress) {
  const bar = document.querySelector("progress");
  bar.max = progress.needed || 1;
  bar.value = progress.placed;
  for (const id of ["camera", "region"]) {
    if (progress[id]) element(id).src = progress[id];
    else element(id).removeAttribute("src");
  }
  if (progress.ended) {
    say(progress.problem || "Enrolled.", progress.problem ? "problem" : "notice");
    element("pictures").hidden = bar.hidden = true;
    element("again").hidden = !progress.problem;
    element("leave").textContent = "Back";
  } else if (progress.needed && progress.placed === progress.needed) {
    say("Saving.");
  } else if (progress.advice) {
    say(`${progress.advice[0].toUpperCase()}${progress.advice.slice(1)}.`);
  } else if (progress.needed) {
    const action = progress.placed ? "Lift it, then place it again." : "Place it on the sensor.";
    say(`${progress.placed} of ${progress.needed} placements. ${action}`);
  }
}

async function followEnrolment() {
  try {
    if (!document.hidden) {
      const reply = await fetch(enrolment.progress, { signal: AbortSignal.timeout(5000) });
      if (!reply.ok) return location.reload();
      const progress = await reply.json();
      show(progress);
      if (progress.ended) return;
    }
  } catch {
    say("The terminal does not answer.", "problem");
  }
  setTimeout(followEnrolment, 200);
}

addEventListener("pagehide", () => navigator.sendBeacon(enrolment.left));
followEnrolment();
