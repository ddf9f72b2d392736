"""Places where real apps and servers put a credential. `@@` stands for its value."""

import html
import json
from urllib.parse import quote

JSON, FORM = "application/json", "application/x-www-form-urlencoded"
XML, PAGE, TEXT = "text/xml", "text/html", "text/plain"
MULTIPART = "multipart/form-data; boundary=b"

_HEADER_NAMES = """
    X-Api-Key apikey X-Auth-Token X-CSRF-Token X-XSRF-TOKEN PRIVATE-TOKEN X-Amz-Security-Token
    Ocp-Apim-Subscription-Key X-Goog-Api-Key X-Shopify-Access-Token X-Parse-Session-Token
    X-Hasura-Admin-Secret X-Vault-Token DD-API-KEY X-Functions-Key Stripe-Signature
    X-Hub-Signature-256 X-OTP X-Session-Id X-Emby-Authorization X-Firebase-AppCheck DPoP
"""
_QUERY_NAMES = """
    key api_key apiKey access_token token sig X-Amz-Signature password auth client_secret jwt
    session_id otp SAMLResponse user[password]
"""
_FIELD_NAMES = """
    password Passwd pwd newPassword current_password passphrase pin secret clientSecret
    access_token refreshToken id_token apiKey privateKey sessionId otp totp cvv recoveryCode
    backup_code mnemonic seedPhrase securityAnswer code_verifier assertion client_assertion
    cardNumber verificationCode passwort contraseña senha motDePasse
"""

HEADERS = [
    *(f"Authorization: {scheme} @@" for scheme in ("Bearer", "Token", "SSWS", "Bot", "Negotiate")),
    'Authorization: Digest username="ann", response="@@"',
    'Authorization: OAuth oauth_consumer_key="app", oauth_signature="@@"',
    "Authorization: AWS4-HMAC-SHA256 Credential=a/b, Signature=@@",
    "Cookie: theme=dark; sid=@@",
    "Referer: http://localhost/reset?token=@@",
    "Sec-WebSocket-Protocol: bearer, @@",
    'X-Context: {"accessToken": "@@"}',
    *(f"{name}: @@" for name in _HEADER_NAMES.split()),
]

TARGETS = [
    *(f"/a?page=2&{name}=@@" for name in _QUERY_NAMES.split()),
    "/callback?code=@@&state=1",
    "/a;jsessionid=@@",
    "/login?next=" + quote("/home?access_token=", safe="") + "@@",
    "/graphql?variables=" + quote('{"password":"') + "@@" + quote('"}'),
]


def _part(disposition, line_end="\r\n"):
    lines = ["--b", f"Content-Disposition: form-data; {disposition}", "", "@@", "--b--", ""]
    return MULTIPART, line_end.join(lines)


_LOGIN = "<login><user>ann</user><password>@@</password></login>"
BODIES = [
    *((JSON, json.dumps({"user": "ann", name: "@@"})) for name in _FIELD_NAMES.split()),
    (JSON, '{"contraseña": "@@"}'),
    (JSON, '{"credentials": {"user": "ann", "value": "@@"}}'),
    (JSON, '{"tokens": ["@@"]}'),
    (JSON, '{"fields": [{"name": "password", "value": "@@"}]}'),
    (JSON, '{"fields": [{"value": "@@", "key": "password"}]}'),
    (JSON, '{"headers": [["Authorization", "@@"]]}'),
    (JSON, '{\n  "password"\n  :\n  "@@"\n}'),
    (JSON, r'{"pass\u0077ord": "@@"}'),
    (JSON, '{"user": "ann", "password": "@@'),
    (JSON, json.dumps({"payload": json.dumps({"password": "@@"})})),
    (JSON, json.dumps({"a": json.dumps({"b": json.dumps({"password": "@@"})})})),
    (JSON, json.dumps({"xml": _LOGIN}).replace("<", r"\u003c").replace(">", r"\u003e")),
    (JSON, json.dumps({"query": 'mutation { login(user: "ann", password: "@@") { id } }'})),
    (JSON, json.dumps({"query": "mutation($p: P) { in(password: $p) }", "variables": {"p": "@@"}})),
    (JSON, '{"jsonrpc": "2.0", "method": "login", "params": ["ann", "@@"], "id": 1}'),
    (JSON, '{"database": "postgres://ann:@@@db/shop"}'),
    (JSON, '{"connection": "Server=db;User Id=ann;Password=@@;"}'),
    (JSON, '{"link": "https://localhost/reset?token=@@"}'),
    (FORM, "user=ann&password=@@"),
    (FORM, "user%5Bpassword%5D=@@"),
    (FORM, "grant_type=authorization_code&code=@@"),
    (FORM, "data=" + quote('{"password":"') + "@@" + quote('"}')),
    (FORM, "xml=" + quote(_LOGIN, safe="@")),
    _part('name="password"'),
    _part("name=password"),
    _part("name=password", "\n"),
    _part('name="user[password]"\r\nContent-Type: text/plain\r\nContent-Length: 12'),
    _part("name*=UTF-8''password"),
    (XML, _LOGIN),
    (XML, '<login user="ann" password="@@"/>'),
    (XML, "<a><password><![CDATA[@@]]></password></a>"),
    (XML, '<s:Header xmlns:s="s"><w:Password Type="text">@@</w:Password></s:Header>'),
    (XML, "<a><credentials><user>ann</user><value>@@</value></credentials></a>"),
    (XML, '<a><property name="password" value="@@"/></a>'),
    (XML, '<a><entry key="apiKey">@@</entry></a>'),
    (XML, f"<a>{html.escape(_LOGIN)}</a>"),
    (XML, f"<a><![CDATA[{_LOGIN}]]></a>"),
    (XML, "<plist><dict><key>password</key>\n<string>@@</string></dict></plist>"),
    (XML, "<member><name>password</name><value><string>@@</string></value></member>"),
    (
        XML,
        "<methodCall><methodName>wp.getUsersBlogs</methodName><params>"
        "<param><value>ann</value></param><param><value>@@</value></param></params></methodCall>",
    ),
    (PAGE, '<html><input type="hidden" name="csrf_token" value="@@">'),
    (PAGE, '<html><input value="@@" name="authenticity_token">'),
    (PAGE, '<html><meta name="csrf-token" content="@@">'),
    (PAGE, "<html><script>const config = {apiKey: '@@'}</script>"),
    (TEXT, "user: ann\npassword: @@\n"),
    (TEXT, "[login]\npassword = @@\n"),
    (TEXT, "export API_TOKEN=@@\n"),
    (TEXT, "-----BEGIN PRIVATE KEY-----\n@@\n-----END PRIVATE KEY-----"),
    ("text/event-stream", 'event: login\ndata: {"token": "@@"}\n\n'),
    ("application/x-ndjson", '{"a": 1}\n{"password": "@@"}\n'),
    ("application/x-protobuf", "\n\x03ann\x12\x0c@@"),
    ("application/grpc-web+proto", "\n\n@@"),
    ("application/octet-stream", "\x01\x02@@"),
]

_PHRASE = "ozone drill grab fiber curtain grace pudding thank cruise elder eight picnic"
_RANDOM = "q7Xk2Vb9ZrT4mWc8Lp1Ns6Yd3Hf5Jg0A"
# These are known by their look alone: the target, the body, and the value that must not remain.
BY_LOOK = [
    ("/pay", '{"n": "@@"}', "4242424242424242"),
    ("/pay", '{"n": @@}', "5555555555554444"),
    ("/pay", '{"memo": "card @@"}', "3782 822463 10005"),
    ("/pay?pan=@@", "", "4000-0566-5566-5556"),
    ("/verify", '{"code": "@@"}', "739184"),
    ("/verify", '{"phone": "555", "code": @@}', "628497"),
    ("/sms", '{"text": "Your code is @@"}', "517306"),
    ("/wallet", '{"text": "@@"}', _PHRASE),
    ("/wallet", '{"words": @@}', json.dumps(_PHRASE.split()[::-1])),
    ("/services/T0001/B0001/@@", "", _RANDOM[:24]),
    ("/bot123456789:@@/getMe", "", _RANDOM[::-1] + "-_a"),
    ("/hooks/@@", "", "9f86d081884c7d659a2feaa0c55ad015"),
    ("/a?x=@@", "", _RANDOM.swapcase()),
    ("/a", '{"data": "@@"}', _RANDOM[4:] + "+/Qz=="),
    ("/a", '{"data": "@@"}', "eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2ln"),
]
