// Adding, removing, reordering and testing a role's candidates. Nothing is saved until the form is sent.

const catalogue = document.getElementById("catalogue");
let picking; // the role for which the catalogue is open

const routeOf = (line) => (line.dataset.route ?? line.querySelector("input").value).trim();
const candidateOf = (line) => (routeOf(line) && `${routeOf(line)} ${line.querySelector("select").value}`).trim();

function forgetWhatWasSaved(role) {
  document.getElementById("outcome")?.remove();
  role?.querySelector(".state .success")?.remove();
}

function addLine(role) {
  role.querySelector("ol").append(role.querySelector("template").content.cloneNode(true));
  const line = role.querySelector("li:last-child");
  htmx.process(line);
  line.querySelector("input").focus();
  return line;
}

function pick(entry) {
  catalogue.close();
  const line = addLine(picking);
  const efforts = entry.querySelector("select");
  line.querySelector("input").value = routeOf(entry);
  line.querySelector("select").replaceChildren(...efforts.cloneNode(true).children);
  line.querySelector("select").value = efforts.value;
  forgetWhatWasSaved(picking);
}

// A route that is not valid keeps the efforts that it had. Test and Save say what is wrong with it.
async function offerEfforts(line) {
  const [route, select] = [routeOf(line), line.querySelector("select")];
  if (!route.includes("/")) return;
  const response = await fetch(`${catalogue.dataset.efforts}/${encodeURIComponent(route)}`).catch(() => null);
  const options = response?.ok && (await response.text());
  if (!options || route !== routeOf(line)) return;
  const chosen = select.value;
  select.innerHTML = options; // as the server rendered them
  select.value = [...select.options].some((it) => it.value === chosen) ? chosen : "";
}

on("click", ({ target }) => {
  const role = target.closest(".role");
  const line = target.closest("li");
  if (target.id === "hide-trials") return document.getElementById("trials").replaceChildren();
  if (target.matches("[data-pick]")) return pick(line);
  if (target === catalogue || target.id === "close-catalogue") return catalogue.close();
  if (target.matches("[data-catalogue]")) {
    picking = role;
    catalogue.querySelector("h2").textContent = `A model for the ${target.dataset.catalogue}`;
    catalogue.showModal();
    return htmx.trigger("#catalogue-search", "opened");
  }
  if (target.matches("[data-add]")) {
    addLine(role);
  } else if (target.dataset.move === "out") {
    line.remove();
    role.querySelector("[data-add]").focus();
  } else if (target.dataset.move) {
    if (target.dataset.move === "up") line.previousElementSibling?.before(line);
    else line.nextElementSibling?.after(line);
    target.focus();
  } else return;
  forgetWhatWasSaved(role);
});

on("input", ({ target }) => {
  const line = target.closest("li");
  line?.querySelector(".trial")?.replaceChildren();
  if (catalogue.contains(target)) return;
  if (line && target.matches("input")) line.querySelector(".state").replaceChildren();
  forgetWhatWasSaved(target.closest(".role"));
});
on("change", ({ target }) => target.matches(".candidates input") && offerEfforts(target.closest("li")));

// The server takes a candidate as one text: its route, a space and its effort.
on("htmx:config:request", ({ detail: { ctx } }) => {
  const { request, sourceElement } = ctx;
  if (sourceElement.matches(".test")) {
    request.body.set("candidate", candidateOf(sourceElement.closest("li")));
    sourceElement.closest("li").querySelector(".trial").textContent = "Asking the model…";
  } else if (sourceElement.closest("#settings")) {
    for (const role of document.querySelectorAll(".role")) {
      const { name } = role.querySelector("input[type=hidden]");
      request.body.set(name, "");
      for (const line of role.querySelectorAll("li")) request.body.append(name, candidateOf(line));
    }
  }
});
