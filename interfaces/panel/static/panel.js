// What htmx leaves to the page: clocks, keys, focus, and telling the person how a request or the live stream is doing.

const NOTICE_MS = 5000;
const RETRY_MS = 2000;
const UNITS = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
const OFFLINE = "The service does not answer, so this page may be out of date. It catches up by itself. If this lasts, run: a2d2 panel";

const notice = document.getElementById("notice");
const trouble = document.getElementById("trouble");
const on = (name, listener) => document.addEventListener(name, listener);

function tick() {
  for (const time of document.querySelectorAll("time[data-suffix]")) {
    const moment = new Date(time.dateTime);
    const seconds = Math.max((Date.now() - moment) / 1000, 1);
    const [size, unit] = UNITS.find(([size]) => seconds >= size);
    const text = `${Math.floor(seconds / size)} ${unit}${time.dataset.suffix}`;
    if (time.textContent !== text) time.textContent = text;
  }
}
tick();
setInterval(tick, 1000);
on("htmx:after:swap", tick);

function showTrouble(text) {
  trouble.textContent = text;
  trouble.hidden = !text;
}
if (document.getElementById("failed")) {
  // The page that it stands in for has styles and scripts of its own.
  on("htmx:sse:before:message", (event) => event.detail.message.event || location.reload());
} else {
  on("trouble", (event) => showTrouble(event.detail.data));
}
on("htmx:sse:error", (event) => event.detail.connection?.attempt && showTrouble(OFFLINE));
on("htmx:sse:after:message", (event) => event.detail.message.event || showTrouble(""));

function showFailure(text) {
  const box = Object.assign(document.createElement("div"), { className: "notice", textContent: text });
  box.dataset.progress = "failed";
  notice.replaceChildren(box);
}
on("htmx:error", (event) => {
  if (event.target.id !== "live") return showFailure("The service did not answer. You can safely send the same again: it counts once.");
  showTrouble(OFFLINE);
  setTimeout(() => htmx.trigger(event.target, "retry"), RETRY_MS);
});

on("htmx:after:request", (event) => {
  const { response, text } = event.detail.ctx;
  // The guard's refusals and a crash come as plain text, which must not replace anything.
  if (response.status >= 400 && !response.headers.get("Content-Type")?.startsWith("text/html")) {
    event.preventDefault();
    showFailure(text);
  } else if (response.headers.has("HX-Redirect")) {
    sessionStorage.setItem("notice", text);
  }
});

notice.innerHTML = sessionStorage.getItem("notice") ?? ""; // as the server rendered it, for the page before this one
sessionStorage.removeItem("notice");
notice.querySelector("[data-progress=done]")?.remove();

new MutationObserver(() => {
  const done = notice.querySelector("[data-progress=done]:not([data-lasting])");
  if (done) setTimeout(() => done.remove(), NOTICE_MS);
}).observe(notice, { childList: true });

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(except);
}
function closeMenuAround(element) {
  const menu = element.closest("details.menu");
  if (menu?.contains(document.activeElement)) menu.querySelector("summary").focus();
  closeMenus(null);
}
on("click", (event) => {
  closeMenus(event.target);
  if (event.target.closest(".notice button:not(.primary)")) closeNotice();
});

let focusOutsideNotice;
on("focusin", ({ target }) => notice.contains(target) || (focusOutsideNotice = target));
function closeNotice() {
  if (notice.contains(document.activeElement)) focusOutsideNotice?.focus({ preventScroll: true });
  notice.replaceChildren();
}
// The answer to a question would send the form as it was before this input.
on("input", () => notice.querySelector(".question") && closeNotice());

// When an update removes the focused element, focus goes to the region that held it. Never to a button or a box, where
// the next key would act on something that the person has yet to read.
let focusPath = [];
on("focusin", (event) => (focusPath = event.composedPath()));
function recoverFocus() {
  if (document.activeElement !== document.body || focusPath[0]?.isConnected !== false) return;
  const main = Object.assign(document.getElementById("main"), { tabIndex: -1 });
  const region = focusPath.find((each) => each.isConnected && each !== main && each.matches?.("[tabindex='-1']"));
  (region ?? main.querySelector("[data-landing]") ?? main).focus({ preventScroll: true });
}
on("htmx:after:swap", recoverFocus);

function moveThroughRows(step) {
  const links = [...document.querySelectorAll(".row-link")];
  links[Math.max(links.indexOf(document.activeElement) + step, 0)]?.focus();
}
on("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape") {
    closeMenuAround(target);
    closeNotice();
  } else if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.matches("textarea[data-slash]")) {
    const button = target.form.querySelector("[data-default]");
    if (button) button.click();
    else showFailure(target.dataset.choose);
  } else if (!target.matches("textarea, select, input:not([type=radio])") && !event.ctrlKey && !event.metaKey && !event.altKey) {
    if (key === "j" || key === "k") moveThroughRows(key === "j" ? 1 : -1);
    if (key === "/" && document.querySelector("[data-slash]")) {
      event.preventDefault();
      document.querySelector("[data-slash]").focus();
    }
  }
});
