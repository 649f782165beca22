// The script adds the buttons, so that a page without JavaScript has none that do nothing.

for (const holder of document.querySelectorAll(".copy")) {
  const text = holder.firstElementChild;
  const button = element(
    "button",
    { "aria-live": "polite", click: copy, blur: () => (button.textContent = "Copy") },
    "Copy",
  );
  holder.append(button);

  async function copy() {
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      // A ticket system that shows the page in a frame may keep the clipboard from it.
      getSelection().selectAllChildren(text);
      button.textContent = "Selected";
    }
  }
}
