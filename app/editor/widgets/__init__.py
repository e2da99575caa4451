"""General widgets, the theme and icons. They know nothing of graphs or runs.

- Building forms: `layouts`, `controls`, `combo_boxes`, `containers`, `collapsible`, `icon_button`, `lists`, `scrubber`.
- Telling and asking the user: `toast`, `banners`, `dialogs`, `search_popup` with `fuzzy_search`.
- The window and the keyboard: `host_window`, `full_page`, `dock`, `rail`, `keyboard_focus`, `escape`, `shortcuts`,
  `timers`.
- Looks and painting: `theme`, `icons`, `painting`, `text_painting`, `text`, `picture_export`, `table_picture`.
"""
