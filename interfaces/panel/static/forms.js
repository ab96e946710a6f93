// Sending forms: a submission counts once, and for what the page showed when the person began to fill it in.

const UNANSWERED = "unanswered";

// One submission, one request

const unanswered = () => JSON.parse(sessionStorage.getItem(UNANSWERED));

function checksum({ action, body }) {
  const text = `${action} ${new URLSearchParams(body)}`;
  let sum = 0;
  for (let index = 0; index < text.length; index++) sum = (Math.imul(sum, 31) + text.charCodeAt(index)) | 0;
  return sum;
}

// Sending the same again after a lost reply reuses the key, so that the server can tell it from a new submission.
function keyFor(source, request) {
  const content = checksum(request);
  const key = unanswered()?.content === content ? unanswered().key : crypto.randomUUID();
  sessionStorage.setItem(UNANSWERED, JSON.stringify({ key, content, source: source.getAttribute("id") }));
  return key;
}

on("htmx:config:request", (event) => {
  const { request, sourceElement } = event.detail.ctx;
  if (request.method !== "POST") return;
  for (const [name, value] of Object.entries(seenAtFirst.get(sourceElement) ?? {})) request.body.set(name, value);
  // htmx would queue it, and send it after the first. With `hx-sync`, a form asks for that once its content has changed.
  const queues = sourceElement.hasAttribute("hx-sync") && unanswered()?.content !== checksum(request);
  if (sourceElement.ariaBusy && !queues) event.preventDefault();
});
on("htmx:before:request", (event) => {
  const { request, sourceElement } = event.detail.ctx;
  if (request.method !== "POST") return;
  request.headers["Idempotency-Key"] = keyFor(sourceElement, request);
  sourceElement.ariaBusy = "true";
  closeNotice();
});
on("htmx:after:request", (event) => {
  const { request, response, sourceElement } = event.detail.ctx;
  if (request.method !== "POST" || response.status >= 500) return;
  if (unanswered()?.key === request.headers["Idempotency-Key"]) sessionStorage.removeItem(UNANSWERED);
  if (response.status >= 400 || !sourceElement.matches("form[data-reset]")) return;
  sourceElement.reset();
  if (sourceElement.closest("details.menu")) closeMenuAround(sourceElement);
});
on("htmx:finally:request", (event) => {
  const { response, sourceElement } = event.detail.ctx;
  if (!response?.headers.has("HX-Redirect")) sourceElement.ariaBusy = null; // else it is busy until the next page
});
addEventListener("pageshow", (event) => {
  if (event.persisted) for (const source of document.querySelectorAll("[aria-busy]")) source.ariaBusy = null;
});
// Pause, when it is offered again after Resume, is no retry of an earlier Pause.
on("htmx:after:swap", () => {
  const source = unanswered()?.source;
  if (source && !document.getElementById(source)) sessionStorage.removeItem(UNANSWERED);
});

// What the person saw

// Live updates keep a form's `data-seen` fields current. A form that is being filled in sends their earlier values.
const seenAtFirst = new WeakMap();

const seenNow = (form) => Object.fromEntries([...form.querySelectorAll("[data-seen]")].map((it) => [it.name, it.value]));
const isFilledIn = (form) => [...form.querySelectorAll("textarea, select, input:not([type=hidden], [type=checkbox])")].some((it) => it.value);

function warnOfChanges() {
  for (const warning of document.querySelectorAll("form .changed")) {
    const form = warning.closest("form");
    warning.toggleAttribute("data-shown", seenAtFirst.has(form) && JSON.stringify(seenAtFirst.get(form)) !== JSON.stringify(seenNow(form)));
  }
}

on("input", ({ target: { form } }) => {
  if (!form) return;
  if (!isFilledIn(form)) seenAtFirst.delete(form);
  else if (!seenAtFirst.has(form)) seenAtFirst.set(form, seenNow(form));
  warnOfChanges();
});
// Text from an earlier run is refused once, and can then be sent to the run that the page shows.
on("htmx:after:request", ({ detail: { ctx } }) => {
  const seen = seenAtFirst.get(ctx.sourceElement);
  if (seen?.run && ctx.response.status === 409) seen.run = seenNow(ctx.sourceElement).run;
});
on("reset", ({ target }) => {
  seenAtFirst.delete(target);
  warnOfChanges();
});
on("htmx:after:swap", warnOfChanges);
