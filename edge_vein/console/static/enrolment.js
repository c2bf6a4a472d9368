// Asking for progress is also what keeps the enrolment alive: the terminal cancels it if this page goes away.
const element = (id) => document.getElementById(id);

function show(progress) {
  const bar = document.querySelector("progress");
  bar.max = progress.needed || 1;
  bar.value = progress.placed;
  for (const id of ["camera", "region"]) {
    if (progress[id]) element(id).src = progress[id];
    else element(id).removeAttribute("src");
  }
  if (progress.ended) {
    element("step").textContent = progress.problem || "Enrolled.";
    element("step").className = progress.problem ? "problem" : "notice";
    element("pictures").hidden = true;
    element("leave").textContent = "Back";
  } else if (progress.advice) {
    element("step").textContent = `${progress.advice[0].toUpperCase()}${progress.advice.slice(1)}.`;
  } else if (progress.needed) {
    const action = progress.placed ? "Lift it, then place it again." : "Place it on the sensor.";
    element("step").textContent = `${progress.placed} of ${progress.needed} placements. ${action}`;
  }
}

async function follow() {
  try {
    const reply = await fetch(element("enrolment").dataset.progress);
    if (!reply.ok) return location.reload();
    const progress = await reply.json();
    show(progress);
    if (progress.ended) return;
  } catch {
    element("step").textContent = "The terminal does not answer.";
  }
  setTimeout(follow, 200);
}

follow();
