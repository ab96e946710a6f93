"""Rules for JavaScript and TypeScript projects."""
