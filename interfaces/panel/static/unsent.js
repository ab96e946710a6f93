// Keeps what is typed into a task's boxes, in the browser, until it is sent or discarded.
//
// A box's ID names its review or question, so text only ever returns to the box that it was typed in. Once that box is
// gone, the text shows in a card of its own.

const PREFIX = `unsent ${document.body.dataset.path.toLowerCase()} `;
const restored = new WeakSet();
const sending = new Map(); // by box ID, the text of the request under way

const stored = (id) => JSON.parse(localStorage.getItem(PREFIX + id));
const storedIds = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX)).map((key) => key.slice(PREFIX.length));
const forget = (id) => localStorage.removeItem(PREFIX + id);
const boxesOf = (element) => [...element.querySelectorAll("textarea[data-keep]")];
const revisionOf = (box) => box.parentElement.querySelector(":scope > [name=revision]");

function store(box) {
  if (box.value === box.defaultValue || !box.value.trim()) return forget(box.id);
  const entry = { text: box.value, title: box.dataset.keep, seen: seenAtFirst.get(box.form), revision: revisionOf(box)?.value };
  try {
    localStorage.setItem(PREFIX + box.id, JSON.stringify(entry));
  } catch {
    showFailure("The browser has no room to keep this text. Copy it before you leave the page.");
  }
}

function restore(box) {
  restored.add(box);
  const entry = stored(box.id);
  if (!entry) return;
  box.value = entry.text;
  if (entry.seen) seenAtFirst.set(box.form, entry.seen);
  if (entry.revision) revisionOf(box).value = entry.revision; // or the edit would overwrite a later change to the file
}

function cardFor(id) {
  const card = document.getElementById("unsent-card").content.firstElementChild.cloneNode(true);
  card.dataset.box = id;
  card.querySelector("h2").textContent = card.querySelector("textarea").ariaLabel = stored(id).title;
  card.querySelector("textarea").value = stored(id).text;
  return card;
}

function showUnsent() {
  boxesOf(document).filter((box) => !restored.has(box)).forEach(restore);
  warnOfChanges();
  const homeless = new Set(storedIds().filter((id) => !document.getElementById(id) && !sending.has(id)));
  for (const opener of document.querySelectorAll("[data-opens]")) {
    if (!homeless.has(opener.dataset.opens) || restored.has(opener) && !opener.ariaBusy) continue;
    homeless.delete(opener.dataset.opens);
    if (restored.has(opener)) continue;
    restored.add(opener);
    opener.ariaBusy = "true";
    opener.click();
  }
  const cards = document.getElementById("unsent");
  for (const card of [...cards.children]) if (!homeless.delete(card.dataset.box)) card.remove();
  cards.append(...[...homeless].map(cardFor));
}

on("input", ({ target }) => target.matches("textarea[data-keep]") && store(target));
on("click", ({ target }) => {
  const card = target.matches("[data-forget]") && target.closest("[data-box]");
  const editor = target.matches("[data-discard]") && document.querySelector(".draft textarea");
  if (card) {
    forget(card.dataset.box);
    showUnsent();
    recoverFocus();
  } else if (editor && (editor.value === editor.defaultValue || confirm("Discard your edits?"))) {
    forget(editor.id);
    editor.parentElement.replaceChildren();
    document.querySelector("[data-opens]").focus();
  }
});

on("htmx:before:request", ({ detail: { ctx } }) => {
  ctx.boxes = boxesOf(ctx.sourceElement); // a live update may take them off the form before the reply comes
  for (const box of ctx.boxes) sending.set(box.id, box.value);
});
on("htmx:finally:request", ({ detail: { ctx } }) => {
  for (const box of ctx.boxes ?? []) {
    const sent = sending.get(box.id);
    sending.delete(box.id);
    if (!ctx.response?.raw.ok) continue;
    const typed = stored(box.id)?.text ?? "";
    forget(box.id);
    if (!box.form?.matches("[data-reset]")) continue;
    box.value = typed.startsWith(sent) ? typed.slice(sent.length).trimStart() : typed; // typed while waiting
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
  showUnsent();
});
on("htmx:after:swap", showUnsent);
addEventListener("storage", showUnsent);
addEventListener("pageshow", showUnsent); // by now htmx has wired the Edit button
