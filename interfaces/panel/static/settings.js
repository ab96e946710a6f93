// Adding, removing and reordering a role's candidates. Nothing is sent until the form is.

function forgetWhatWasSaved(role) {
  document.getElementById("outcome")?.remove();
  role?.querySelector(".badge.success")?.remove();
}

document.addEventListener("click", ({ target }) => {
  const role = target.closest(".role");
  const line = target.closest("li");
  if (target.id === "hide-trials") return document.getElementById("trials").replaceChildren();
  if (target.matches("[data-add]")) {
    role.querySelector("ol").append(role.querySelector("template").content.cloneNode(true));
    role.querySelector("li:last-child input").focus();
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
document.addEventListener("input", ({ target }) => forgetWhatWasSaved(target.closest(".role")));
