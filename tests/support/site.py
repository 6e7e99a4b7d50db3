"""A running Usher, as people see it in a browser."""

import os
from pathlib import Path

from django.conf import global_settings
from django.contrib.auth.models import Group, User
from django.test import override_settings


class Site:
    def __init__(self, url, browser):
        self.url, self._browser = url, browser
        self._contexts = []
        self.problems = []
        """Script errors, dialogs, server errors and requests to other hosts."""

    def visitor(self, **options):
        """A page on which nobody has logged in."""
        options = {"viewport": {"width": 1440, "height": 1000}, **options}
        self._contexts.append(self._browser.new_context(base_url=self.url, **options))
        page = self._contexts[-1].new_page()
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("request", self._check_request)
        page.on("response", lambda r: r.status >= 500 and self.problems.append((r.status, r.url)))
        return page

    def page_for(self, *groups, name=None, **options):
        """A page on which a member of these groups has logged in."""
        name = name or groups[0].lower().replace(" ", "-")
        if not User.objects.filter(username=name).exists():
            with override_settings(PASSWORD_HASHERS=global_settings.PASSWORD_HASHERS):
                user = User.objects.create_user(name, password=name, is_staff=True)
            user.groups.set(Group.objects.filter(name__in=groups))
        page = self.visitor(**options)
        page.goto("/admin/")
        page.fill("[name=username]", name)
        page.fill("[name=password]", name)
        page.get_by_role("button", name="Log in").click()
        page.wait_for_url("/admin/")
        return page

    def close(self):
        for context in self._contexts:
            context.close()

    def _check_request(self, request):
        if not request.url.startswith((self.url, "data:", "blob:")):
            self.problems.append(request.url)


def screenshot(page, name):
    """With USHER_SCREENSHOTS=docs/images, the browser tests renew the manual's pictures."""
    if folder := os.environ.get("USHER_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))
