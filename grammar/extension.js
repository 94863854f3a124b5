// Starts `bnlang lsp` for VS Code. Highlighting needs no code: package.json declares it.
const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("bnlang").get("command"), args: ["lsp"] };
  client = new LanguageClient("bnlang", "bnlang", server, {
    documentSelector: [{ language: "bn" }],
    synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.bn") },
  });
  return client.start();
};

exports.deactivate = () => client?.stop();
