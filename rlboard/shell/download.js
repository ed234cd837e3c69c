// Fetches the file before saving it, so that a refusal is read on the page and not saved.

async function save({ address, name }) {
  const answer = await fetch(address).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (answer.status === 401) throw new Error("You are signed out. Reload the page.");
  if ([404, 409].includes(answer.status)) throw new Error(await answer.text());
  if (!answer.ok) throw new Error(`The server failed (HTTP ${answer.status}). Its log says why.`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await answer.blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export default function ({ data, parentElement }) {
  const node = parentElement.querySelector(".rlboard-download");
  const [button, label, fault] = ["button", "span", "p"].map((tag) => node.querySelector(tag));
  label.textContent = data.label;
  button.onclick = async () => {
    if (button.ariaDisabled) return;
    // A button that is really disabled loses the keyboard's focus.
    [button.ariaDisabled, fault.hidden] = ["true", true];
    try {
      await save(data);
    } catch (error) {
      [fault.textContent, fault.hidden] = [`Not downloaded. ${error.message}`, false];
    }
    button.ariaDisabled = null;
  };
}
