"""The page at /, in Chromium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from serving import SAMPLES, serving, wait_until

OFFLINE = "gpu quic background-networking component-update sync dev-shm-usage"


@pytest.fixture
def browser(tmp_path, monkeypatch):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on the PATH")
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = [
        "headless",
        "no-first-run",
        f"user-data-dir={tmp_path}",
        *(f"disable-{n}" for n in OFFLINE.split()),
    ]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


def test_a_pasted_document_shows_its_translation_annotations_and_changed_words(browser):
    def texts(selector):
        return [each.text for each in browser.find_elements(By.CSS_SELECTOR, selector)]

    lines = [
        "The agenda was adopted.",
        "It was later revised.",
        "The plan was rejected. 🙂 It was later revised.",
    ]
    lines += ["", "<img src=x>"]
    with serving(SAMPLES / "model", DOCCTX_API_KEY="secret") as server:
        browser.get(server.url)
        wait_until(lambda: texts("#status") == ["This server needs an API key."])
        browser.find_element(By.ID, "key").send_keys("secret")
        browser.execute_script("document.getElementById('text').value = arguments[0]", "\n".join(lines))
        browser.find_element(By.ID, "translate").click()
        wait_until(lambda: texts("#status")[0].startswith("Context changed"))
        asked = {"documents": [{"lines": [line for line in lines if line]}], "explain": True}
        answer = server.post("/v1/translate", json=asked, headers={"Authorization": "Bearer secret"}).json()
    results = answer["documents"][0]["lines"]
    changes = [
        (line["text"][slice(*each["target"])], each["alone"]) for line in results for each in line["changed"]
    ]
    assert texts("#direction option") == ["en → de"]
    assert texts("td.target")[0] == "Die Tagesordnung wurde angenommen." and len(texts("td.target")) == 4
    assert texts("td mark") == [word for word, _ in changes if word] and {"Sie", "Er"} & set(texts("td mark"))
    assert texts("td del") == [alone for _, alone in changes if alone]
    assert "coref: agenda" in texts("td sup") and "It" in texts("td .annotated")
    assert not texts("img")
    loaded = browser.execute_script("return performance.getEntriesByType('resource').map(each => each.name)")
    assert loaded and all(name.startswith(server.url) for name in loaded)
    assert not [entry for entry in browser.get_log("browser") if "401" not in entry["message"]]
