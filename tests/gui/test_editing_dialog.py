from retrylab.gui.widgets.editing_dialog import EditingDialog


def test_it_cannot_be_closed_while_it_saves(qtbot):
    dialog = EditingDialog()
    qtbot.addWidget(dialog)
    dialog.show()
    dialog.setEnabled(False)
    dialog.close()
    assert dialog.isVisible()
    dialog.setEnabled(True)
    dialog.close()
    assert not dialog.isVisible()
