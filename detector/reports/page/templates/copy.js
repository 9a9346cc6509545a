// The copy button beside each command.

async function copyCommand(button) {
  const code = button.previousElementSibling;
  let copied = true;
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(code.textContent).catch(() => (copied = false));
  } else {
    // A page served over plain HTTP is given no navigator.clipboard.
    getSelection().selectAllChildren(code);
    copied = document.execCommand("copy");
    getSelection().removeAllRanges();
  }
  button.textContent = copied ? "Copied" : "Failed";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

addEventListener("click", (event) => {
  if (event.target.matches(".copy")) copyCommand(event.target);
});
