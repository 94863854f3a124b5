"""Stands in for an editor: the pygls client, talking to `bnlang lsp` over stdio."""

import asyncio
import re
import sys
from collections import defaultdict
from itertools import count

from lsprotocol import types
from pygls.lsp.client import LanguageClient

PATIENCE = 60  # seconds, after which the server counts as hung
CURSOR = "‸"


class _Client(LanguageClient):
    async def server_exit(self, server):
        self.ending = server.returncode, (await server.stderr.read()).decode()


class Editor:
    """Each call waits for the server's answer. Columns count UTF-16 units."""

    def __init__(self, folder):
        self.folder = folder
        self.texts = {}
        self._runner, self._client, self._versions = asyncio.Runner(), _Client("test", "1"), count()
        self._published = defaultdict(asyncio.Queue)
        self._client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda params: self._published[params.uri].put_nowait(params)
        )
        self._wait(self._client.start_io(sys.executable, "-m", "bnlang", "lsp"))
        hello = types.InitializeParams(types.ClientCapabilities(), root_uri=folder.as_uri())
        self.capabilities = self._wait(self._client.initialize_async(hello)).capabilities
        self._client.initialized(types.InitializedParams())

    def quit(self, *, shuts_down=True):
        """The server's exit status and stderr."""
        if shuts_down:
            self._wait(self._client.shutdown_async(None))
        self._client.exit(None)
        self._wait(self._client.stop())
        self._runner.close()
        return self._client.ending

    def uri(self, name):
        return name if ":" in name else (self.folder / name).as_uri()

    def type(self, text, name="model.bn"):
        """Make `text` the document's, and do not wait. It may mark the cursor's place."""
        uri, version = self.uri(name), next(self._versions)
        lines = re.split(r"\r\n?|\n", text.partition(CURSOR)[0])
        self.cursor = types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)
        self.document, text = types.TextDocumentIdentifier(uri), text.replace(CURSOR, "")
        if uri in self.texts:
            which = types.VersionedTextDocumentIdentifier(version, uri)
            changes = [types.TextDocumentContentChangeWholeDocument(text)]
            self._client.text_document_did_change(types.DidChangeTextDocumentParams(which, changes))
        else:
            item = types.TextDocumentItem(uri, "bn", version, text)
            self._client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.texts[uri] = text
        return version

    def write(self, text, name="model.bn"):
        """As `type`, and the diagnostics of that version."""
        version, queue = self.type(text, name), self._published[self.uri(name)]
        while (published := self._wait(queue.get())).version != version:
            pass
        return list(published.diagnostics)

    def next_diagnostics(self, name):
        return list(self._wait(self._published[self.uri(name)].get()).diagnostics)

    def close(self, uri):
        del self.texts[uri]
        closed = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri))
        self._client.text_document_did_close(closed)

    def completions(self):
        return self._ask("completion", types.CompletionParams(self.document, self.cursor)).items

    def hover(self):
        found = self._ask("hover", types.HoverParams(self.document, self.cursor))
        return found and found.contents.value

    def definitions(self):
        return self._ask("definition", types.DefinitionParams(self.document, self.cursor))

    def prepare_rename(self):
        return self._ask("prepare_rename", types.PrepareRenameParams(self.document, self.cursor))

    def rename(self, new_name):
        params = types.RenameParams(self.document, self.cursor, new_name)
        return self._ask("rename", params).changes

    def formatting(self):
        options = types.FormattingOptions(tab_size=8, insert_spaces=False)
        return self._ask("formatting", types.DocumentFormattingParams(self.document, options))

    def quick_fixes(self):
        place, context = types.Range(self.cursor, self.cursor), types.CodeActionContext([])
        return list(self._ask("code_action", types.CodeActionParams(self.document, place, context)))

    def _ask(self, request, params):
        return self._wait(getattr(self._client, f"text_document_{request}_async")(params))

    def _wait(self, work):
        return self._runner.run(asyncio.wait_for(work, PATIENCE))


def edited(text, edits):
    """`text` after the protocol's edits."""
    lines = [line.encode("utf-16-le") for line in text.splitlines(keepends=True)]

    def offset(position):
        return sum(map(len, lines[: position.line])) + 2 * position.character

    units = b"".join(lines)
    for edit in sorted(edits, key=lambda edit: offset(edit.range.start), reverse=True):
        new = edit.new_text.encode("utf-16-le")
        units = units[: offset(edit.range.start)] + new + units[offset(edit.range.end) :]
    return units.decode("utf-16-le")
