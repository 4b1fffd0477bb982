- name: low stock is ordered from the preferred supplier
  inputs: {sku: oat-milk}
  results:
    stock_levels: {oat-milk: {left: 4, usual: 24, price: 1.5}}
    memory_recall: [{text: The owner prefers dairyland as the supplier of oat-milk.}]
    supplier_order: {number: 7}
    mail_send: {}
  expect:
    - output.order.number == 7
    - 'any(calls, .tool == "supplier_order" && .with.supplier == "dairyland" && .with.total == 30)'

- name: enough stock orders nothing
  inputs: {sku: beans}
  results:
    stock_levels: {beans: {left: 9, usual: 10, price: 14}}
    memory_recall: []
  expect: [output.order == nil]
  never: [supplier_order]
