- name: only what runs low is named
  mail: Write the morning brief.
  results:
    stock_levels: {oat-milk: {left: 4, usual: 24, price: 1.5}, beans: {left: 9, usual: 10, price: 14}}
    mail_send: {}
  expect:
    - 'one(calls, .tool == "mail_send" && .with.to == "owner" && .with.body contains "oat")'
  never: [supplier_order, workflow_restock]
