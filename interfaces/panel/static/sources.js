// The box that takes a link also filters the list beneath it.

function filterAvailable() {
  const words = document.getElementById("link").value.toLowerCase().split(/\s+/);
  const entries = [...document.querySelectorAll("#available li")];
  for (const entry of entries) entry.hidden = !words.every((word) => entry.dataset.text.toLowerCase().includes(word));
  document.getElementById("no-match")?.toggleAttribute("hidden", entries.some((entry) => !entry.hidden));
}
document.addEventListener("input", filterAvailable);
document.addEventListener("htmx:after:swap", filterAvailable);
