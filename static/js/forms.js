// Comforts for forms, all of which also work without this script.
;(() => {
  const idle = () => document.querySelectorAll('form[aria-busy]').forEach((form) => form.removeAttribute('aria-busy'))

  document.addEventListener('submit', (event) => {
    const form = event.target
    if (form.method !== 'post') return
    if (form.hasAttribute('aria-busy')) event.preventDefault()
    form.setAttribute('aria-busy', 'true')
    setTimeout(idle, 10000) // the reader may have stopped the navigation
  })
  addEventListener('pageshow', idle)

  document.addEventListener('change', (event) => {
    if (event.target.matches('.filters select')) event.target.form.requestSubmit()
  })

  document.addEventListener('keydown', (event) => {
    const search = document.querySelector('input[type=search]')
    if (event.key !== '/' || !search || event.target.matches('input, select')) return
    event.preventDefault()
    search.focus()
  })

  document.querySelector('nav [aria-current]')?.scrollIntoView({ block: 'nearest', inline: 'center' })
})()
