// Keeps text from a user's files plain wherever the editor would read markup.

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** In a label, `$(name)` would be drawn as an icon. */
export function withoutIcons(text: string): string {
  return text.replaceAll('$(', '\\$(');
}

/** In a notification, `[text](command:name)` would be a link. */
export function withoutLinks(text: string): string {
  return text.replaceAll('](', '] (');
}

export function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
