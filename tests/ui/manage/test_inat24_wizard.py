from fieldsearch.ui.manage.inat24_wizard import Inat24Wizard


def test_the_wizard_checks_then_imports(user, inat, server, tmp_path):
    server.files["/train.tar.gz"] = inat.archive(tmp_path / "train.tar.gz").read_bytes()
    window = user.start()
    user.click("Import iNat24")
    wizard = window.findChild(Inat24Wizard)
    wizard.folder.edit.setText(str(tmp_path / "parts"))
    wizard.next()
    user.wait(lambda: "holds no part of iNat24" in wizard.problem.text())
    assert not wizard.button(wizard.WizardButton.FinishButton).isEnabled()
    inat.give_metadata(tmp_path / "parts", packed=True)
    inat.give_embeddings(tmp_path / "parts")
    wizard.photos.setCurrentIndex(2)
    wizard.archive.edit.setText(f"{server.address}/train.tar.gz")
    wizard.taxa.setText("Blue Jay")
    user.wait(lambda: "Disk: about" in wizard.summary.text() and wizard.plan)
    wizard.button(wizard.WizardButton.FinishButton).click()
    user.wait_for_photos(12)
    assert window.work.collection.folder == tmp_path / "parts/iNat24 collection"
    assert [photo.has_file for photo in user.search("blue")] == [True] * 4 + [False] * 8
