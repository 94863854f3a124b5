"""The server: keeps the open documents, and runs each piece of work off the event loop."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from bnlang.compiler.survey import Survey
from bnlang.diagnostics import Error
from bnlang.installation import VERSION
from bnlang.lsp import problems, words
from bnlang.lsp.documents import Desk, Document
from bnlang.lsp.formatting import formatting
from bnlang.lsp.hovering import hover

Handler = Callable[[Desk, Any], object]


class Server(LanguageServer):
    def __init__(self) -> None:
        whole_texts = types.TextDocumentSyncKind.Full
        super().__init__("bnlang", VERSION, text_document_sync_kind=whole_texts)
        self.was_shut_down = False
        self._documents: dict[str, Document] = {}
        self._imports: dict[str, set[Path]] = {}  # the files that each document last read
        self._unchecked: dict[str, None] = {}  # in order, the most urgent last
        self._checking: asyncio.Task[None] | None = None
        self._on(types.TEXT_DOCUMENT_DID_OPEN, self._opened)
        self._on(types.TEXT_DOCUMENT_DID_CHANGE, self._changed)
        self._on(types.TEXT_DOCUMENT_DID_CLOSE, self._closed)
        self._on(types.TEXT_DOCUMENT_DID_SAVE, self._files_changed)
        self._on(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, self._files_changed)
        self._on(types.SHUTDOWN, self._shut_down)
        dots = types.CompletionOptions(trigger_characters=["."])
        fixes = types.CodeActionOptions([types.CodeActionKind.QuickFix])
        self._answer(types.TEXT_DOCUMENT_COMPLETION, words.completions, dots)
        self._answer(types.TEXT_DOCUMENT_HOVER, hover)
        self._answer(types.TEXT_DOCUMENT_DEFINITION, words.definitions)
        self._answer(types.TEXT_DOCUMENT_PREPARE_RENAME, words.renamable)
        self._answer(types.TEXT_DOCUMENT_RENAME, self._rename)
        self._answer(types.TEXT_DOCUMENT_FORMATTING, formatting)
        self._answer(types.TEXT_DOCUMENT_CODE_ACTION, problems.quick_fixes, fixes)

    def _on(self, method: str, handler: Callable[[Any], None]) -> None:
        self.feature(method)(lambda params: handler(params))  # pygls cannot mark a bound method

    def _answer(self, method: str, handler: Handler, options: object = None) -> None:
        async def answer(params: Any) -> object:
            if (document := self._documents.get(params.text_document.uri)) is None:
                return None
            try:
                return await asyncio.to_thread(handler, self._desk(document), params)
            except Error as error:
                code = types.LSPErrorCodes.RequestFailed.value
                raise JsonRpcException(error.diagnostics[0].message, code) from None

        self.feature(method, options)(answer)

    def _desk(self, document: Document) -> Desk:
        return Desk(document, self._documents.values())

    def _rename(self, desk: Desk, params: types.RenameParams) -> types.WorkspaceEdit:
        uris = [*self.workspace.folders, self.workspace.root_uri]
        folders = {Path(name) for uri in uris if uri and (name := to_fs_path(uri))}
        return words.renaming(desk, params, folders)

    def _opened(self, params: types.DidOpenTextDocumentParams) -> None:
        item, chosen = params.text_document, self.workspace.position_encoding
        encoding = types.PositionEncodingKind(chosen or "utf-16").value
        self._keep(Document(item.uri, item.text, encoding, item.version))

    def _changed(self, params: types.DidChangeTextDocumentParams) -> None:
        if document := self._documents.get(params.text_document.uri):
            for change in params.content_changes:
                document = document.changed(change)
            self._keep(replace(document, version=params.text_document.version))

    def _keep(self, document: Document) -> None:
        self._documents[document.uri] = document
        self._check_soon(*self._importers_of(document), document.uri)

    def _closed(self, params: types.DidCloseTextDocumentParams) -> None:
        if document := self._documents.pop(params.text_document.uri, None):
            self._imports.pop(document.uri, None)
            self._publish(document, [])
            self._check_soon(*self._importers_of(document))

    def _files_changed(self, params: object) -> None:
        """A file that was missing may exist now, so every document with imports is checked."""
        documents = self._documents.items()
        self._check_soon(*(uri for uri, each in documents if "import" in each.raw_text))

    def _shut_down(self, params: None) -> None:
        self.was_shut_down = True
        self._documents.clear()

    def _importers_of(self, document: Document) -> list[str]:
        path = self._desk(document).draft.real_path
        return [uri for uri, imports in self._imports.items() if path in imports]

    def _check_soon(self, *uris: str) -> None:
        for uri in uris:
            self._unchecked.pop(uri, None)
            self._unchecked[uri] = None
        if self._checking is None or self._checking.done():
            self._checking = asyncio.ensure_future(self._check_all())

    async def _check_all(self) -> None:
        """One at a time. Edits that arrive meanwhile end a check, and make one new one."""
        while self._unchecked:
            uri, _ = self._unchecked.popitem()
            if document := self._documents.get(uri):
                found, imports = await asyncio.to_thread(self._check, self._desk(document))
                if not self._is_stale(document):
                    self._imports[uri] = imports
                    self._publish(document, found)

    def _check(self, desk: Desk) -> tuple[list[types.Diagnostic], set[Path]]:
        try:
            survey = Survey(desk.draft, bulk=True, is_stale=lambda: self._is_stale(desk.current))
            return problems.diagnostics(desk, survey), set(survey.paths.values())
        except Exception as error:  # a bug must not leave old diagnostics standing
            return [problems.notice(f"bnlang itself failed: {error!r}")], set()

    def _is_stale(self, document: Document) -> bool:
        return self._documents.get(document.uri) is not document

    def _publish(self, document: Document, found: list[types.Diagnostic]) -> None:
        message = types.PublishDiagnosticsParams(document.uri, found, document.version)
        self.text_document_publish_diagnostics(message)
