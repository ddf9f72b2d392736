"""curl's options: which take a value, and which change the request."""

from collections.abc import Iterator
from functools import lru_cache

from retrylab.formats.errors import InputError, quoted
from retrylab.importers.curl.words import Notes, ShellCommand

_SHORT = dict(
    item.split("=")
    for item in """
    0=http1.0 1=tlsv1 2=sslv2 3=sslv3 4=ipv4 6=ipv6 #=progress-bar :=next a=append A=user-agent
    b=cookie B=use-ascii c=cookie-jar C=continue-at d=data D=dump-header e=referer E=cert f=fail
    F=form g=globoff G=get h=help H=header i=include I=head j=junk-session-cookies
    J=remote-header-name k=insecure K=config l=list-only L=location m=max-time M=manual n=netrc
    N=no-buffer o=output O=remote-name p=proxytunnel P=ftp-port q=disable Q=quote r=range
    R=remote-time s=silent S=show-error t=telnet-option T=upload-file u=user U=proxy-user v=verbose
    V=version w=write-out x=proxy X=request y=speed-time Y=speed-limit z=time-cond Z=parallel
    """.split()  # noqa: SIM905
)

# In these lists, a closing = marks an option that takes a value.
_HONOURED = """
    url= url-query= request= header= user-agent= referer= cookie= range= user= oauth2-bearer= basic
    data= data-ascii= data-binary= data-raw= data-urlencode= json= form= form-string= upload-file=
    get head globoff compressed location location-trusted insecure cacert= cert= key= pass=
    proxy= proxy-user= noproxy= socks4= socks4a= socks5= socks5-hostname= proto-default= next
    resolve= connect-to= max-redirs= post301 post302 post303 cookie-jar= digest http2 path-as-is
    follow proxytunnel
"""
_ONLY_ABOUT_OUTPUT = """
    silent show-error verbose include show-headers fail fail-early fail-with-body progress-bar
    progress-meter buffer output= output-dir= remote-name remote-name-all remote-header-name
    remote-time create-dirs create-file-mode= clobber remove-on-error write-out= dump-header=
    stderr= trace= trace-ascii= trace-config= trace-time trace-ids styled-output libcurl= xattr
    disable http1.1 tcp-nodelay proxy-basic suppress-connect-headers etag-save= cert-type= key-type=
"""
_REPLACED = {
    "the policy sets the timeouts": "max-time= connect-timeout= speed-time= speed-limit=",
    "the policy sets the retries": (
        "retry= retry-delay= retry-max-time= retry-all-errors retry-connrefused"
    ),
    "the scenario sets the network's speed": "limit-rate= rate=",
    "RetryLab speaks HTTP/1.1 and HTTP/2": "http0.9 http1.0 http3",
    "RetryLab does not read that file": "capath= crlfile=",
    "RetryLab has no such setting": """
        append use-ascii help manual version junk-session-cookies list-only ftp-port= quote=
        telnet-option= parallel parallel-max= parallel-immediate ipv4 ipv6 sslv2 sslv3
        tlsv1 tlsv1.0 tlsv1.1 tlsv1.2 tlsv1.3 tls-max= tls13-ciphers= ciphers= curves= cert-status
        engine= ech= ssl ssl-reqd ca-native ssl-no-revoke ssl-revoke-best-effort alpn npn sessionid
        keepalive keepalive-time= local-port= happy-eyeballs-timeout-ms= expect100-timeout=
        max-filesize= proto= proto-redir= raw ignore-content-length tcp-fastopen variable=
        delegation= service-name= login-options= random-file= proxy-insecure proxy-cacert=
        proxy-capath= proxy-cert= proxy-cert-type= proxy-key= proxy-key-type= proxy-pass=
        proxy-ciphers=
    """,
}
# Without one of these, another request than curl's would be sent, or it would go elsewhere.
_REFUSED = {
    "RetryLab cannot connect in that way": """
        unix-socket= abstract-unix-socket= preproxy= proxy1.0= interface= dns-servers= doh-url=
        dns-interface= dns-ipv4-addr= dns-ipv6-addr= haproxy-protocol haproxy-clientip=
        http3-only http2-prior-knowledge pinnedpubkey=
    """,
    "RetryLab has only Basic, Digest, Bearer and API-key auth": """
        ntlm ntlm-wb negotiate anyauth aws-sigv4= tlsuser= tlspassword= tlsauthtype= proxy-digest
        proxy-ntlm proxy-negotiate proxy-anyauth
    """,
    "RetryLab does not read that file; put what it holds into the command": """
        config= etag-compare= hsts= alt-svc= netrc netrc-optional netrc-file=
    """,
    "RetryLab cannot change the request in that way": """
        continue-at= time-cond= request-target= crlf tr-encoding form-escape proxy-header=
        expand-url= expand-data= expand-header= expand-json= expand-user= expand-form=
        expand-data-raw= expand-data-binary= expand-data-urlencode= expand-url-query=
    """,
}


def _names(listing: str) -> list[str]:
    return listing.replace("=", "").split()


_TAKES_VALUE = {
    item.removesuffix("="): item.endswith("=")
    for listing in (_HONOURED, _ONLY_ABOUT_OUTPUT, *_REPLACED.values(), *_REFUSED.values())
    for item in listing.split()
}
_WHY_IGNORED = {name: why for why, listing in _REPLACED.items() for name in _names(listing)}
_WHY_REFUSED = {name: why for why, listing in _REFUSED.items() for name in _names(listing)}
_OFF = "off"
_STANDARD_INPUT = ("@-", "@/dev/stdin")


class Options:
    """A command's options by their long names, in order. A URL counts as `url`."""

    def __init__(self, command: ShellCommand, notes: Notes) -> None:
        self._notes = notes
        self._given: list[tuple[str, str]] = []
        for name, value in self._read(iter(command.words)):
            if name == "next":
                notes.add("Only the request before --next is imported.")
                break
            self._given += _with_input(name, value, command)
        self._last = dict(self._given)

    def each(self, *names: str) -> list[tuple[str, str]]:
        return [option for option in self._given if option[0] in names]

    def values(self, name: str) -> list[str]:
        return [value for _, value in self.each(name)]

    def last(self, name: str) -> str | None:
        return self._last.get(name)

    def is_on(self, name: str) -> bool:
        return self._last.get(name, _OFF) != _OFF

    def _read(self, words: Iterator[str]) -> Iterator[tuple[str, str]]:
        for word in words:
            if word == "--":
                yield from (("url", url) for url in words)
            elif word.startswith("--"):
                typed, equals, attached = word.partition("=")
                yield self._option(typed, typed[2:], attached if equals else None, words)
            elif word.startswith("-") and word != "-":
                yield from self._short_options(word, words)
            else:
                yield "url", word

    def _short_options(self, word: str, words: Iterator[str]) -> Iterator[tuple[str, str]]:
        for index, letter in enumerate(word[1:], start=2):
            name = _SHORT.get(letter, "")
            takes_value = _TAKES_VALUE.get(name)
            attached = word[index:] or None if takes_value else None
            yield self._option(f"-{letter}", name, attached, words)
            if takes_value or not name:
                return

    def _option(
        self, typed: str, spelling: str, attached: str | None, words: Iterator[str]
    ) -> tuple[str, str]:
        name = _full_name(spelling.removeprefix("no-"))
        if name is None:
            self._notes.add(f"{quoted(typed, 40)} is not an option that RetryLab knows: ignored.")
            return "", ""
        if name in _WHY_REFUSED and not spelling.startswith("no-"):
            raise InputError(f"uses {typed}, but {_WHY_REFUSED[name]}")
        if name in _WHY_IGNORED:
            self._notes.add(f"{typed} is ignored: {_WHY_IGNORED[name]}.")
        if not _TAKES_VALUE[name]:
            return name, _OFF if spelling.startswith("no-") else "on"
        value = next(words, None) if attached is None else attached
        if value is None:
            raise InputError(f"ends before the value of {typed}")
        return name, value


def _with_input(name: str, value: str, command: ShellCommand) -> list[tuple[str, str]]:
    """An option that reads standard input, as options that hold that input themselves."""
    field, at, source = value.partition("@")
    text, file = command.input_text, command.input_file
    if at + source not in _STANDARD_INPUT or name in ("data-raw", "form-string", "url"):
        return [(name, value)]
    if text is None or (field and name != "data-urlencode") or "=" in field:
        return [(name, value if file is None or field else f"@{file}")]
    match name:
        case "data" | "data-ascii":
            return [("data-raw", text.replace("\r", "").replace("\n", ""))]
        case "data-binary":
            return [("data-raw", text)]
        case "data-urlencode":
            return [(name, f"{field}={text}")]
        case "header":
            return [(name, line) for line in text.split("\n") if line.strip()]
    return [(name, text if name == "json" and not text.startswith("@") else value)]


@lru_cache(maxsize=256)
def _full_name(spelling: str) -> str | None:
    """curl accepts any start of a name that fits only one."""
    if spelling in _TAKES_VALUE:
        return spelling
    fitting = [name for name in _TAKES_VALUE if name.startswith(spelling)]
    return fitting[0] if len(fitting) == 1 else None
