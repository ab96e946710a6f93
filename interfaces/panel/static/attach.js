// Attaches images to the message box: chosen, pasted or dropped. Each is stored at once, and its tag joins the text.

let uploads = 0;

async function attach(files) {
  const box = document.getElementById("chat-text");
  uploads++;
  box.setCustomValidity("An image is still being attached.");
  for (const file of files) {
    try {
      const response = await fetch(`${box.dataset.uploads}?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file });
      const answer = response.headers.get("Content-Type") === "application/json" ? await response.json() : { detail: await response.text() };
      if (!response.ok) {
        showFailure(answer.detail);
        continue;
      }
      box.value += `${/(^|\n)$/.test(box.value) ? "" : "\n"}${answer.tag}\n`;
      box.dispatchEvent(new Event("input", { bubbles: true }));
    } catch {
      showFailure(`${file.name} was not attached, because the panel did not take it.`);
    }
  }
  if (!--uploads) box.setCustomValidity("");
  box.focus();
}

document.addEventListener("click", ({ target }) => target.id === "chat-attach" && document.getElementById("chat-files").click());

document.addEventListener("change", ({ target }) => {
  if (target.id !== "chat-files") return;
  attach([...target.files]);
  target.value = "";
});

for (const kind of ["paste", "drop"]) {
  document.addEventListener(kind, (event) => {
    const data = event.clipboardData ?? event.dataTransfer;
    // Office programs put a picture of the copied text beside the text.
    if (event.target.id !== "chat-text" || !data.files.length || data.types.includes("text/rtf")) return;
    event.preventDefault();
    attach([...data.files]);
  });
}
