from backend.dev.sandbox import Sandbox


def test_the_login_that_dev_prints_opens_a_styled_admin(chromium, migrated, tmp_path):
    sandbox = Sandbox(tmp_path)
    with migrated(sandbox).run("--no-worker"):
        dev, page, answers = sandbox.running, chromium.new_page(), {}
        page.on("response", lambda response: answers.update({response.url: response.status}))
        page.goto(dev.url)
        page.fill("[name=username]", dev.admin.username)
        page.fill("[name=password]", dev.admin.password)
        page.get_by_role("button", name="Log in").click()
        page.wait_for_url(f"{dev.url}/admin/")
        page.goto(f"{dev.url}/admin/orders/order/")
        assert "demo-declined" in page.inner_text("body")
        page.close()

    assert any(url.endswith(".css") for url in answers)
    assert all(url.startswith(dev.url) for url in answers)
    assert [url for url, status in answers.items() if status >= 400 and "favicon" not in url] == []
