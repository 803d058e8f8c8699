"""A person or a program that talks to a running installation."""

import json
from base64 import b32decode
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP


class Page(NamedTuple):
    path: str
    status: int
    text: str


class Visitor:
    """It follows redirects. Its cookies never expire, since the product's clock is not ours."""

    def __init__(self, product, token="", cookies=()):
        self._product, self._token, self.cookies = product, token, dict(cookies)

    def get(self, link):
        return self._request("GET", link)

    def submit(self, link, **fields):
        """Open the page, and send its form."""
        path = self.get(link).path
        form = urlencode(fields | {"csrfmiddlewaretoken": self.cookies.get("csrftoken", "")})
        return self._request("POST", path, form, "application/x-www-form-urlencoded")

    def api(self, path, **fields):
        """With fields, a POST."""
        method, body = ("POST", json.dumps(fields)) if fields else ("GET", None)
        page = self._request(method, f"/api/v1/{path}", body, "application/json")
        assert page.status < 300, page
        return json.loads(page.text)

    def sign_in(self, email, password):
        return self.submit("/accounts/login/", login=email, password=password)

    def give_code(self, code):
        return self.submit("/accounts/2fa/authenticate/", code=code)

    def give_totp(self, secret):
        totp = TOTP(b32decode(secret), 6, SHA1(), 30)
        return self.give_code(totp.generate(self._product.now()).decode())

    def _request(self, method, link, body=None, content_type=None):
        path = urlsplit(link)._replace(scheme="", netloc="").geturl()
        headers = {
            "Authorization": self._token and f"Bearer {self._token}",
            "Content-Type": content_type,
            "Cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items()),
        }
        connection = HTTPConnection("127.0.0.1", self._product.port, timeout=120)
        connection.request(method, path, body, {k: v for k, v in headers.items() if v})
        with connection.getresponse() as response:
            page = Page(path, response.status, response.read().decode())
        connection.close()
        for header in response.headers.get_all("Set-Cookie", ()):
            self.cookies |= {name: each.coded_value for name, each in SimpleCookie(header).items()}
        return self.get(response.headers["Location"]) if 300 <= page.status < 400 else page
