// A move or a suggestion fills the message box. Its own form, above the box, sends the text as the person left it.

const messageBox = () => document.getElementById("chat-text");
const moveForm = () => document.querySelector("#move form");
let filledIn = "";

function setMessage(text) {
  messageBox().value = text;
  messageBox().dispatchEvent(new Event("input", { bubbles: true }));
}

// What the person wrote is never replaced. An earlier move's text is, unless they have edited it.
function fillMessage(text) {
  const typed = messageBox().value;
  const own = (typed.endsWith(filledIn) ? typed.slice(0, typed.length - filledIn.length) : typed).trimEnd();
  filledIn = text;
  setMessage([own, text].filter(Boolean).join("\n\n"));
}

on("click", ({ target }) => {
  if (!target.matches("[data-fill]")) return;
  const place = document.getElementById("move");
  place.replaceChildren(target.nextElementSibling.content.cloneNode(true));
  htmx.process(place);
  fillMessage(target.dataset.fill);
  document.getElementById("chat-footer").scrollIntoView({ block: "nearest" });
  ("noText" in moveForm().dataset ? moveForm().querySelector("[data-cancel]") : messageBox()).focus();
});

on("htmx:config:request", (event) => {
  const { ctx } = event.detail;
  if (ctx.sourceElement.id === "chat" && moveForm()) {
    event.preventDefault(); // Ctrl-Enter, which never decides a review
    moveForm().querySelector(".primary").focus();
  } else if (ctx.sourceElement === moveForm() && !("noText" in moveForm().dataset)) {
    ctx.message = messageBox().value;
    ctx.request.body.set("text", ctx.message);
  }
});

on("htmx:finally:request", ({ detail: { ctx } }) => {
  if (!ctx.sourceElement.matches(".move") || !ctx.response?.raw.ok) return;
  const typed = messageBox().value;
  if (ctx.message && typed.startsWith(ctx.message)) setMessage(typed.slice(ctx.message.length).trimStart());
  document.getElementById("advice").replaceChildren();
  ctx.sourceElement.remove();
  filledIn = "";
});

on("click", ({ target }) => {
  if (!target.matches(".move [data-cancel]")) return;
  moveForm().remove();
  fillMessage("");
  messageBox().focus();
});
