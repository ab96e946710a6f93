// The task page: fetching the diff anew when it may have changed, and dropping side replies once done with.

// There is no diff until the first conversation has begun.
let diffVersion = document.getElementById("diff")?.dataset.version;

document.addEventListener("htmx:sse:after:message", () => {
  const diff = document.getElementById("diff");
  if (!diff || diff.dataset.version === diffVersion) return;
  diffVersion = diff.dataset.version;
  htmx.trigger(diff, "stale");
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches("#side-reply button")) return;
  document.getElementById("side-reply").replaceChildren();
  document.getElementById("chat-text").focus();
});
